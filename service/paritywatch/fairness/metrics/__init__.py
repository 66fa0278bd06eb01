"""What an audit measures in each group: counts, rates and the quality of scores."""
