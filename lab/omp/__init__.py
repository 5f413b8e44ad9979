"""omp (oh-my-pi), a fork of pi."""
