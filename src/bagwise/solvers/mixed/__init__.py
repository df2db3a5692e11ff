"""The mixed-integer programmes of Andrews et al., and the searches over them. Internal."""
