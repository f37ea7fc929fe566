use super::*;

area! {
    "Standing in for hadoop";

    /// The local folder that `hdfs:///` means to the links that `hadoop-home` makes. Unset, it is
    /// `overhand/hdfs` under `XDG_DATA_HOME`, or under `~/.local/share`.
    HDFS_ROOT: String = text("overhand.hdfs.root");
}
