"""Line, toggle and functional coverage of each catalogue block, against its test plan."""
