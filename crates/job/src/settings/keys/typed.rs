use super::*;

area! {
    "Typed jobs";

    /// Set by the library: the function with which a worker builds the job again.
    TYPED_JOB: String = text("overhand.typed.job");
    /// Set by the library: that function's arguments, as JSON.
    TYPED_ARGUMENTS: String = text("overhand.typed.arguments");
    /// Set by the library: the counters of a pipeline's earlier steps, by which a worker finds its step.
    TYPED_HISTORY: String = text("overhand.typed.history");
    /// Set by the Python package, for a cluster: how to start a worker, and the pickled functions.
    PYTHON_WORKER: String = text("overhand.python.worker");
    /// Set by the library: the form of the output.
    TYPED_OUTPUT: String = choice("overhand.typed.output", &["text", "raw", "records"]);
}
