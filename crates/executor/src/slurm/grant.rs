//! Fits a worker's threads and memory to Slurm's grant, which Slurm itself may not enforce.

use overhand_job::settings::{format_size, parse_size};
use overhand_job::{Settings, keys, machine};

/// Lowers what the user asked for to this worker's grant, and returns a warning for each change.
/// The defaults of unset keys follow the grant already.
pub fn fit(settings: &mut Settings) -> Vec<String> {
    fit_to(settings, machine::slurm_threads(), machine::slurm_memory())
}

fn fit_to(settings: &mut Settings, threads: Option<usize>, memory: Option<u64>) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut lower = |settings: &mut Settings, key: &str, to: String| {
        warnings.push(format!("{key} is lowered to {to}, to fit what Slurm granted"));
        settings.set(key, to);
    };
    if let Some(threads) = threads
        && settings.value(&keys::THREADS) > Some(threads)
    {
        lower(settings, keys::THREADS.name(), threads.to_string());
    }
    // The last quarter is for what the budget does not cover, such as scripts.
    if let Some(memory) = memory.map(|granted| granted / 4 * 3)
        && settings.value(&keys::MEMORY) > Some(memory)
    {
        lower(settings, keys::MEMORY.name(), format_size(memory));
    }
    warnings
}

/// `salloc` does not put a cluster's default memory in the environment. This is the assignment
/// that it left out, from `scontrol`'s description of the job.
pub fn memory_variable(description: &str) -> Option<String> {
    description.split_whitespace().find_map(|word| {
        let (variable, size) = match word.split_once('=')? {
            ("MinMemoryCPU", size) => ("SLURM_MEM_PER_CPU", size),
            ("MinMemoryNode", size) => ("SLURM_MEM_PER_NODE", size),
            _ => return None,
        };
        Some(format!("{variable}={}", parse_size(size)? >> 20))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_passes_the_grant_is_lowered() {
        let fitted = |asked: &[(&str, &str)]| {
            let mut settings: Settings = asked.iter().copied().collect();
            let warnings = fit_to(&mut settings, Some(4), Some(1 << 30)).len();
            (settings.value(&keys::THREADS), settings.value(&keys::MEMORY), warnings)
        };
        assert_eq!(fitted(&[]), (None, None, 0));
        let modest = [("overhand.threads", "2"), ("overhand.memory", "64m")];
        assert_eq!(fitted(&modest), (Some(2), Some(64 << 20), 0));
        let greedy = [("overhand.threads", "64"), ("overhand.memory", "8g")];
        assert_eq!(fitted(&greedy), (Some(4), Some(768 << 20), 2));
    }

    #[test]
    fn memory_is_read_for_a_cpu_or_a_node() {
        let read = |text| memory_variable(text).unwrap();
        assert_eq!(read("JobId=7 MinMemoryCPU=256M Power="), "SLURM_MEM_PER_CPU=256");
        assert_eq!(read("MinCPUsNode=2 MinMemoryNode=1.50G"), "SLURM_MEM_PER_NODE=1536");
    }
}
