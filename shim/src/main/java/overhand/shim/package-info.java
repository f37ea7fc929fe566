/**
 * Carries bytes, progress and counters between Hadoop and {@code overhand}.
 *
 * <p>On the user's machine {@code overhand} starts the {@link overhand.shim.Submitter}. In a
 * container, {@link overhand.shim.MapHook} or {@link overhand.shim.ReduceHook} starts {@code
 * overhand}. Either way {@code overhand} then makes {@link overhand.shim.Request}s and the shim
 * answers them. No record is seen here.
 *
 * <p>A job that is written in Java names {@link overhand.shim.CollectorPlugin} and {@link
 * overhand.shim.ShufflePlugin} instead. They start {@code overhand} for the shuffle alone, and pass
 * records to and from it in batches.
 */
package overhand.shim;
