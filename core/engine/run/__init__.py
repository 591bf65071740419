"""Takes a run's steps, one at a time, and stores what each of them did."""
