# Transfer labels between the files that peers.py wrote to the working directory, and print the seconds that it took.
suppressPackageStartupMessages(library(Seurat))
options(future.globals.maxSize = Inf)

read_side <- function(name) {
  counts <- as(Matrix::readMM(paste0(name, ".mtx")), "CsparseMatrix")
  dimnames(counts) <- list(make.unique(readLines(paste0(name, ".txt"))), paste0(name, seq_len(ncol(counts))))
  counts
}
counts <- lapply(c(reference = "reference", query = "query"), read_side)

time <- system.time({
  sides <- lapply(counts, function(side) NormalizeData(CreateSeuratObject(side), verbose = FALSE))
  reference <- FindVariableFeatures(sides$reference, verbose = FALSE)
  anchors <- FindTransferAnchors(reference, sides$query, dims = 1:30, verbose = FALSE)
  found <- TransferData(anchors, readLines("labels.txt"), dims = 1:30, verbose = FALSE)
})
write.csv(data.frame(label = found$predicted.id, confidence = found$prediction.score.max), "found.csv", row.names = FALSE)
cat(time[["elapsed"]])
