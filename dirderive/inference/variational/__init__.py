"""Mean-field variational inference: the bound on the log evidence, and the update that maximises it in each factor."""
