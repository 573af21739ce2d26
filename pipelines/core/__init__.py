"""What passes between the stages, and the home folder."""
