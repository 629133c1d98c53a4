"""What spans stages: the work behind the commands."""
