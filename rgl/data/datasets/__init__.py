"""The data set readers, a file each."""
