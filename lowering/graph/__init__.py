"""From Relay to dataflow, and from dataflow to functions over planned memory."""
