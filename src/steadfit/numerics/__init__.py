"""Array types and numerical routines that every solver shares."""
