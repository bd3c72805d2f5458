"""The public result classes. They check arguments, and leave the work to the packages above."""
