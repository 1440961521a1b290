"""What a formation tells its readers: gate.json, the review, and JUnit cases."""
