"""The command line and the app. They show what the engine reports, and decide nothing."""
