"""This package reads a table's columns in their roles: labels, groups, subjects and features."""
