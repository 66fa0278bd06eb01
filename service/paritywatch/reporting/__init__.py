"""What every kind of report is made of: estimates, findings and formatted numbers."""
