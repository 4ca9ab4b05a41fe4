"""What clients ask of the engine: queries, exports, held-back tasks and issue drafts."""
