"""Workers: they claim jobs, run them and store what comes out."""
