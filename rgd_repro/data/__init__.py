"""Readers, generators and downloads."""
