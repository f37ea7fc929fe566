//! One profile of `~/.aws/config` and `~/.aws/credentials`.

use std::collections::BTreeMap;
use std::io;

use super::config::{Environment, mistake};

/// A key nested under `s3 =` is named `s3.KEY`.
#[derive(Default)]
pub struct Profile {
    pub name: String,
    values: BTreeMap<String, String>,
}

impl Profile {
    /// The profile that `AWS_PROFILE` names, which must exist, or else `default`, which need not.
    pub fn load(environment: Environment) -> io::Result<Self> {
        let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let read = |name: &str, usual: &str| {
            let path = variable(name).unwrap_or_else(|| format!("~/.aws/{usual}"));
            let in_home = path.strip_prefix("~/").zip(variable("HOME"));
            let path = in_home.map_or(path.clone(), |(rest, home)| format!("{home}/{rest}"));
            // Keys may come from elsewhere, and the message for missing ones names these files.
            String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
        };
        let name = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let config = read("AWS_CONFIG_FILE", "config");
        let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
        let profile = Self::parse(name.as_deref().unwrap_or("default"), &config, &credentials);
        match name.filter(|name| name != "default" && profile.values.is_empty()) {
            Some(name) => Err(mistake(format!(
                "AWS_PROFILE names the profile {name:?}, which neither ~/.aws/config nor \
                 ~/.aws/credentials has"
            ))),
            None => Ok(profile),
        }
    }

    fn parse(name: &str, config: &str, credentials: &str) -> Self {
        let mut values = section(config, &["profile", name]);
        if name == "default" {
            values.extend(section(config, &[name]));
        }
        if let Some(services) = values.get("services").cloned() {
            values.extend(section(config, &["services", &services]));
        }
        values.extend(section(credentials, &[name]));
        Self { name: name.to_owned(), values }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.values.get(key).cloned()
    }
}

/// The values under `[TITLE]`.
fn section(file: &str, title: &[&str]) -> BTreeMap<String, String> {
    let (mut values, mut is_inside, mut parent) = (BTreeMap::new(), false, None::<(usize, String)>);
    for line in file.trim_start_matches('\u{feff}').lines() {
        let (text, indent) = (line.trim(), line.len() - line.trim_start().len());
        if let Some((found, _)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let words: Vec<_> =
                found.split_whitespace().map(|word| word.trim_matches('"')).collect();
            (is_inside, parent) = (words.join(" ") == title.join(" "), None);
        } else if is_inside
            && !text.starts_with(['#', ';'])
            && let Some((key, value)) = text.split_once('=')
        {
            let (key, value) = (key.trim().to_ascii_lowercase(), value.trim().to_owned());
            parent = parent.filter(|(outer, _)| indent > *outer);
            match &parent {
                Some((_, outer)) => _ = values.insert(format!("{outer}.{key}"), value),
                None if value.is_empty() => parent = Some((indent, key)),
                None => _ = values.insert(key, value),
            }
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_read_as_people_save_it() {
        let config = "\u{feff}[profile  lab] # ours\r\nRegion = r\r\n; region = old\r\ns3 =\r\n  \
                      addressing_style = path\r\nservices=own\r\n[default]\nregion=d\n\
                      [services own]\ns3 =\n\tendpoint_url = http://h\n";
        let credentials = "[lab]\n  aws_secret_access_key = a=b#c\n[other]\nregion = o\n";
        let profile = Profile::parse("lab", config, credentials);
        let keys = ["region", "s3.addressing_style", "s3.endpoint_url", "aws_secret_access_key"];
        assert_eq!(keys.map(|key| profile.get(key).unwrap()), ["r", "path", "http://h", "a=b#c"]);
        assert_eq!(Profile::parse("default", config, credentials).get("region").unwrap(), "d");
    }
}
