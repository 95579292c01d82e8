"""Transfer cell types from scRNA-seq to scATAC-seq or scRNA-seq with graph neural networks."""
