"""What programs call: estimate, Result, compare, rehearse and DAG."""
