X = {}


def x(name, default):
    return X.get(name, default)
