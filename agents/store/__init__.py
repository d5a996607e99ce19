"""What is kept on disk: checkpoints, the shipped nets and run folders."""
