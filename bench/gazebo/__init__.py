"""Sidestep drives a Clearpath Jackal in Gazebo, over ROS 2."""
