/* What a compiled module shows the stand-in driver. */
struct tk_dim { unsigned x, y, z; };

/* The symbol tk_state. */
struct tk_state {
  struct tk_dim thread, block, block_dim, grid_dim;
  void (*barrier)(void), (*trap)(void);
  char *shared, *shared_end;
};

/* The symbol tk_entry_NAME, for each extern "C" kernel. */
struct tk_entry {
  void (*call)(void **args);
  int max_block, args;
  const unsigned long *sizes;
};
