"""Table 1 and Figure 2 of "Riemannian generative decoder", and a phase for a reader's cells."""
