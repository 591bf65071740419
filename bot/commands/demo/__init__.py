"""`demo`: a COMPLEX run on a bundled project, in which only the model's replies are scripted."""
