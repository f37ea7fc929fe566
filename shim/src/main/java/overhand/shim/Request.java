package overhand.shim;

/**
 * What {@code overhand} may ask. A request is its ordinal in one byte, then its fields; after the
 * arrow are the fields of its reply, if it has one. {@code wire.rs} has the same list.
 */
enum Request {
  /** Path &rarr; entry: name, is a folder, length, time of last change. */
  STATUS,
  /** Path &rarr; list of entries. */
  LIST,
  /** Path &rarr; handle. */
  OPEN,
  /** Handle, offset, length &rarr; block, which is empty at the end of the file. */
  READ,
  /** Path &rarr; handle. */
  CREATE,
  /** Handle, block. */
  WRITE,
  /** Handle. */
  CLOSE,

  /** Properties, names of others &rarr; the working folder, the values of the others. */
  CONFIGURE,
  /** Output, files, archives, input file systems, splits &rarr; job id, tracking address. */
  SUBMIT,
  /** &rarr; state, progress of maps and of reducers, list of ended attempts. */
  POLL,
  /** &rarr; why the job failed, warnings, counters. */
  RESULT,

  /** Progress, status, counters. */
  PROGRESS,
  /** Kind, text. */
  WARN,
  /** Cursor &rarr; list of map completion events. */
  COMPLETIONS,
  /** Map attempt id. */
  FETCH_FAILED,
  /** The reducer has its input, and starts to reduce. */
  MERGED,
  /** The task's files are complete. */
  DONE,
  /** Message. */
  FAILED,

  /** Path of a folder, whether it may hold anything &rarr; nothing. */
  REMOVE,

  /** Names &rarr; the job's values, empty if unset. The plug-in's assignment follows. */
  PROPERTIES,
  /** For a map, the path of the pipe for its records &rarr; nothing. The task cannot fall back. */
  READY,
  /** Starts the combiner on one partition. {@link CombinerServer} has the rest. */
  COMBINE,
  /** Block of sorted records, which is empty after the last. */
  BATCH,
  /** Path and length of a map's output &rarr; where the output and its index belong. */
  OUTPUT,
}
