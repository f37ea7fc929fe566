//! What can be checked of `java-options` without Java. The rest is in `tests/java`.

use crate::sandbox::{BINARY, Ran, Sandbox};

fn java_options(sandbox: &Sandbox, args: &[&str]) -> Ran {
    sandbox.write("shim.jar", "");
    sandbox.write("static", "");
    Ran::of(sandbox.command(BINARY).arg("java-options").args(args).env("OVERHAND_SHIM", "shim.jar"))
}

#[test]
fn the_options_ship_both_files_by_absolute_paths_and_keep_the_jobs_jars() {
    let sandbox = Sandbox::new();
    let ran =
        java_options(&sandbox, &["-Doverhand.yarn.binary=static", "--libjars", "a.jar,b.jar"]);
    let folder = sandbox.path("").canonicalize().unwrap().display().to_string();
    let printed = ran.ok().stdout;
    assert!(printed.starts_with(&format!("-libjars a.jar,b.jar,file://{folder}/shim.jar -D ")));
    assert!(printed.ends_with(&format!("=file://{folder}/static#overhand-binary\n")), "{printed}");
}

#[test]
fn the_xml_has_every_property_of_the_options_and_the_shim() {
    let (sandbox, binary) =
        (Sandbox::new(), "-Doverhand.yarn.binary=hdfs://name:8020/bin/overhand");
    let options = java_options(&sandbox, &[binary]).ok().stdout;
    let xml = java_options(&sandbox, &[binary, "--xml"]).ok().stdout.replace([' ', '\n'], "");
    let properties: Vec<_> =
        options.split_whitespace().filter_map(|it| it.split_once('=')).collect();
    assert_eq!(properties.len(), 4);
    for (name, value) in properties {
        assert!(xml.contains(&format!("<name>{name}</name><value>{value}</value>")), "{xml}");
    }
    assert!(xml.contains("hdfs://name:8020/bin/overhand#") && xml.contains("/shim.jar</value>"));
}

#[test]
fn what_would_not_reach_hadoop_whole_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("my tools/shim.jar", "");
    for (argument, cause) in [
        ("-Doverhand.yarn.shim=my tools/shim.jar", "because of the ' '"),
        ("-Doverhand.yarn.shim=absent.jar", "mvn -f shim package"),
        ("-Doverhand.yarn.binary=absent", "absent"),
        ("--libjars=my tools/a.jar", "the shell would split"),
        ("-Dmapreduce.job.reduces=2", "give it to the job"),
    ] {
        assert_eq!(java_options(&sandbox, &[argument]).fails_with(cause).stdout, "");
    }
}
