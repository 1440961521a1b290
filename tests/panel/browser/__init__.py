"""Headless Chromium, driving the panel as a person would. As a package, these tests share their fixtures."""
