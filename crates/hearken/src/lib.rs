//! An emotional-support listener that runs on your own machine.
