//! Where a bucket is: from Hadoop's `fs.s3a.*` keys, then AWS's variables, then AWS's profile.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;

use reqwest::Url;

use super::profile::Profile;
use crate::Error;

/// Looks up a variable of the environment.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Everything that may configure one bucket.
pub struct Config<'a> {
    pub bucket: &'a str,
    pub properties: &'a BTreeMap<String, String>,
    pub environment: Environment<'a>,
    pub profile: Profile,
}

/// A mistake in the configuration, which no retry mends.
pub fn mistake(text: impl Into<String>) -> io::Error {
    io::Error::other(Error::invalid(text))
}

impl Config<'_> {
    /// `fs.s3a.bucket.BUCKET.NAME`, or else `fs.s3a.NAME`.
    pub fn hadoop(&self, name: &str) -> Option<String> {
        let get = |key: String| self.properties.get(&key).map(|value| value.trim().to_owned());
        let own = get(format!("fs.s3a.bucket.{}.{name}", self.bucket));
        own.or_else(|| get(format!("fs.s3a.{name}"))).filter(|value| !value.is_empty())
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        (self.environment)(name).map(|value| value.trim().to_owned()).filter(|it| !it.is_empty())
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.hadoop(name).map(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn region(&self) -> Option<String> {
        let of_endpoint = || {
            let endpoint = self.endpoint()?;
            let region = endpoint.split_once(".amazonaws.com")?.0.rsplit('.').next()?;
            region
                .ends_with(|c: char| c.is_ascii_digit())
                .then(|| region.to_owned())
                .filter(|it| it.contains('-'))
        };
        (self.hadoop("endpoint.region").or_else(of_endpoint))
            .or_else(|| self.variable("AWS_REGION"))
            .or_else(|| self.variable("AWS_DEFAULT_REGION"))
            .or_else(|| self.profile.get("region"))
    }

    /// `None` for AWS itself.
    pub fn endpoint(&self) -> Option<String> {
        (self.hadoop("endpoint").filter(|endpoint| endpoint != "s3.amazonaws.com"))
            .or_else(|| self.variable("AWS_ENDPOINT_URL_S3"))
            .or_else(|| self.variable("AWS_ENDPOINT_URL"))
            .or_else(|| self.profile.get("s3.endpoint_url"))
            .or_else(|| self.profile.get("endpoint_url"))
    }

    /// The URL to which a key is appended. The bucket is part of the host's name on AWS, and of the
    /// path elsewhere, unless the configuration says which.
    pub fn bucket_url(&self, region: &str) -> io::Result<String> {
        let bucket = self.bucket;
        let is_plain =
            |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if !is_plain(bucket) || !is_plain(region) {
            return Err(mistake(format!(
                "{bucket:?} in {region:?} cannot be the name of a bucket in a region"
            )));
        }
        let (given, uses_tls) =
            (self.endpoint(), self.flag("connection.ssl.enabled") != Some(false));
        let mut endpoint = given.clone().unwrap_or_else(|| format!("s3.{region}.amazonaws.com"));
        if !endpoint.contains("://") {
            endpoint.insert_str(0, if uses_tls { "https://" } else { "http://" });
        }
        let is_usable =
            |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let Some(url) = Url::parse(&endpoint).ok().filter(is_usable) else {
            return Err(mistake(
                "the S3 endpoint must be a host, or a URL such as https://HOST:PORT",
            ));
        };
        let is_address =
            url.host_str().is_some_and(|it| it.starts_with('[') || it.parse::<IpAddr>().is_ok());
        let of_profile = || {
            self.profile.get("s3.addressing_style").filter(|it| it != "auto").map(|it| it == "path")
        };
        let is_path_style =
            self.flag("path.style.access").or_else(of_profile).unwrap_or(given.is_some());
        let (scheme, host, path) =
            (url.scheme(), url.authority(), url.path().trim_end_matches('/'));
        // A certificate's wildcard matches no name with a dot.
        Ok(match is_path_style || is_address || bucket.contains(['.', '_']) {
            true => format!("{scheme}://{host}{path}/{bucket}"),
            false => format!("{scheme}://{bucket}.{host}{path}"),
        })
    }

    /// Certificates to trust beside the system's, in PEM form.
    pub fn authorities(&self) -> io::Result<Vec<u8>> {
        let path = self.variable("AWS_CA_BUNDLE").or_else(|| self.profile.get("ca_bundle"));
        path.map_or(Ok(Vec::new()), |path| {
            std::fs::read(&path).map_err(|cause| mistake(format!("cannot read {path}: {cause}")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words with a dot in their name are Hadoop's keys, and the others are variables.
    fn url(words: &str) -> String {
        let pairs = words.split_whitespace().map(|word| word.split_once('=').unwrap());
        let properties: BTreeMap<_, _> =
            pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let environment = |name: &str| properties.get(name).cloned();
        let config = Config {
            bucket: "b",
            properties: &properties,
            environment: &environment,
            profile: Profile::default(),
        };
        let region = config.region().unwrap_or("none".into());
        config
            .bucket_url(&region)
            .map_or_else(|error| error.to_string(), |url| format!("{url} {region}"))
    }

    #[test]
    fn hadoops_keys_come_before_the_environment() {
        for (words, expected) in [
            ("AWS_REGION=eu-west-1", "https://b.s3.eu-west-1.amazonaws.com eu-west-1"),
            ("AWS_ENDPOINT_URL=http://h:9/ AWS_DEFAULT_REGION=r", "http://h:9/b r"),
            ("AWS_ENDPOINT_URL=http://h fs.s3a.endpoint=k", "https://k/b none"),
            (
                "fs.s3a.endpoint=k fs.s3a.bucket.b.endpoint=own fs.s3a.connection.ssl.enabled=false",
                "http://own/b none",
            ),
            ("fs.s3a.endpoint=k fs.s3a.path.style.access=false", "https://b.k none"),
            (
                "fs.s3a.endpoint=http://127.0.0.1 fs.s3a.path.style.access=false",
                "http://127.0.0.1/b none",
            ),
            (
                "fs.s3a.endpoint=s3.ap-south-1.amazonaws.com AWS_REGION=r",
                "https://s3.ap-south-1.amazonaws.com/b ap-south-1",
            ),
            (
                "fs.s3a.endpoint=https://id:hunter2@h",
                "the S3 endpoint must be a host, or a URL such as https://HOST:PORT",
            ),
        ] {
            assert_eq!(url(words), expected);
        }
    }
}
