"""From a schedule's audits to its alerts: the evidence, the state that it leaves, and the kinds."""
