use std::path::PathBuf;

use super::*;

area! {
    "YARN and the JVM";

    /// The site's `hadoop` command, through which the job is submitted.
    YARN_HADOOP: PathBuf = text("overhand.yarn.hadoop").chosen("the first on `PATH` that is not ours, else in `HADOOP_HOME`");
    /// The Java shim's jar.
    YARN_SHIM: PathBuf = text("overhand.yarn.shim").chosen("`OVERHAND_SHIM`, else `overhand-shim.jar` beside the binary");
    /// The binary that runs on the nodes: a local file, or a URI on the cluster.
    YARN_BINARY: PathBuf = text("overhand.yarn.binary").chosen("this one");
    /// The JVM's share of each container. Half is its heap, and the rest of the container is the budget.
    YARN_JVM_MEMORY: u64 = size("overhand.yarn.jvm.memory", 64 << 20).or("320m");
    /// For a Java job: the key classes, or sort comparators, whose order is that of the serialised bytes.
    JAVA_BYTE_ORDERED: Vec<String> = text("overhand.java.byte.ordered");
    /// The queue that the job joins.
    QUEUE_NAME: String = text("mapreduce.job.queuename").old(&["mapred.job.queue.name"]);
    /// The size of a map's container, in MiB.
    MAP_MEMORY_MB: i64 = int("mapreduce.map.memory.mb", -1..=MAX).old(&["mapred.job.map.memory.mb"]).chosen("the site's");
    /// The size of a reducer's container, in MiB.
    REDUCE_MEMORY_MB: i64 = int("mapreduce.reduce.memory.mb", -1..=MAX)
        .old(&["mapred.job.reduce.memory.mb"]).chosen("the site's");
    /// Options for a map's JVM. Those for the size of its heap are dropped.
    MAP_JAVA_OPTS: String = text("mapreduce.map.java.opts").old(&["mapred.map.child.java.opts"]);
    /// Options for a reducer's JVM. Those for the size of its heap are dropped.
    REDUCE_JAVA_OPTS: String = text("mapreduce.reduce.java.opts").old(&["mapred.reduce.child.java.opts"]);
    /// Options for the JVMs of both maps and reducers.
    CHILD_JAVA_OPTS: String = text("mapred.child.java.opts");
    /// The JVM's heap, as a share of its container.
    HEAP_RATIO: f32 = share("mapreduce.job.heap.memory-mb.ratio").or("0.8").without_effect();
    /// On YARN, the seconds before reducers are preempted for a map that has no room.
    PREEMPT_DELAY: i64 = int("mapreduce.job.reducer.preempt.delay.sec", -MAX..=MAX).or("0");
    /// On YARN, the seconds before reducers are preempted for a waiting map, room or not.
    UNCONDITIONAL_PREEMPT_DELAY: i64 = int("mapreduce.job.reducer.unconditional-preempt.delay.sec", -MAX..=MAX)
        .or("300");
}
