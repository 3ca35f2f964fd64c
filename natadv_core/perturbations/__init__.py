"""What nature does to a sign, as functions from parameters to pixels."""
