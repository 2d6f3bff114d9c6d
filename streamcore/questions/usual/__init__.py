"""What a stream usually holds in a period, and the periods that depart from that."""
