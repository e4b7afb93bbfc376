"""Mitochondrial genomes: readers, PhyloTree, and the panels that the chapter fits."""
