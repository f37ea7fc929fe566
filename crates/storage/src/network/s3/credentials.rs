//! Finds credentials where Hadoop and AWS's own tools do, in their order.

use std::io::{self, ErrorKind};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use object_store::aws::{
    AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential, AwsCredentialProvider,
};
use object_store::{ClientOptions, CredentialProvider, RetryConfig, StaticCredentialProvider};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::config::{Config, mistake};
use crate::network::client::Client;
use crate::network::failure::Failure;
use crate::runtime;

pub struct Credentials {
    /// `None` for anonymous access.
    pub provider: Option<AwsCredentialProvider>,
    /// Where they came from, for a message.
    pub origin: String,
}

pub fn find(config: &Config, region: &str, client: &Client) -> io::Result<Credentials> {
    let anonymous = Credentials { provider: None, origin: "anonymous access".into() };
    let providers = config.hadoop("aws.credentials.provider").unwrap_or_default();
    let is_anonymous = |class: &str| class.trim().ends_with("AnonymousAWSCredentialsProvider");
    if providers.split(',').all(is_anonymous) {
        return Ok(anonymous);
    }
    match signed(config, region, client)? {
        Some((provider, origin)) => Ok(Credentials { provider: Some(provider), origin }),
        None if providers.split(',').any(is_anonymous) => Ok(anonymous),
        None => Err(mistake(format!(
            "there are no credentials for the bucket {}: set AWS_ACCESS_KEY_ID and \
             AWS_SECRET_ACCESS_KEY, a profile in ~/.aws/credentials, or fs.s3a.access.key and \
             fs.s3a.secret.key; for a public bucket, set fs.s3a.aws.credentials.provider to \
             org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider",
            config.bucket
        ))),
    }
}

type Found = io::Result<Option<(AwsCredentialProvider, String)>>;

fn signed(config: &Config, region: &str, client: &Client) -> Found {
    let (profile, name) = (&config.profile, &config.profile.name);
    let of_profile = format!("the profile {name:?}");
    let hadoop = ["access.key", "secret.key", "session.token"].map(|key| config.hadoop(key));
    let environment = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    let in_profile = environment.map(|key| profile.get(&key.to_ascii_lowercase()));
    for (keys, origin) in [
        (hadoop, "fs.s3a.access.key and fs.s3a.secret.key"),
        (
            environment.map(|key| config.variable(key)),
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ),
    ] {
        if let Some(provider) = fixed(keys, origin)? {
            return Ok(Some((provider, origin.into())));
        }
    }
    // Only AWS's own command can assume a profile's role, or use its single sign-on.
    if ["role_arn", "sso_session", "sso_start_url"].iter().any(|key| profile.get(key).is_some()) {
        let words =
            ["aws", "configure", "export-credentials", "--format=process", "--profile", name];
        return checked(
            Arc::new(FromProcess::new(&words)),
            format!("`aws`, for {of_profile}"),
            client,
        );
    }
    if let Some(provider) = fixed(in_profile, &of_profile)? {
        return Ok(Some((provider, of_profile)));
    }
    if let Some(command) = profile.get("credential_process") {
        let origin = format!("the credential_process of {of_profile}");
        return checked(Arc::new(FromProcess::new(&["sh", "-c", &command])), origin, client);
    }
    from_service(config, region, client)
}

fn fixed(keys: [Option<String>; 3], origin: &str) -> io::Result<Option<AwsCredentialProvider>> {
    if keys.iter().flatten().any(|key| key.contains(char::is_control)) {
        return Err(mistake(format!("the credentials from {origin} hold a control character")));
    }
    match keys {
        [Some(key_id), Some(secret_key), token] => {
            Ok(Some(Arc::new(StaticCredentialProvider::new(AwsCredential {
                key_id,
                secret_key,
                token,
            }))))
        }
        [None, None, _] => Ok(None),
        _ => Err(mistake(format!("the credentials from {origin} have only one of their two keys"))),
    }
}

/// Web identity, a container's role, or an instance's.
fn from_service(config: &Config, region: &str, client: &Client) -> Found {
    let has = |name| config.variable(name).is_some();
    let is_disabled = config
        .variable("AWS_EC2_METADATA_DISABLED")
        .is_some_and(|it| it.eq_ignore_ascii_case("true"));
    // Elsewhere the metadata service's address is silent, or somebody else's.
    let is_on_ec2 = || {
        let vendor = |file| std::fs::read_to_string(format!("/sys/devices/virtual/dmi/id/{file}"));
        ["sys_vendor", "bios_version"]
            .iter()
            .flat_map(vendor)
            .any(|it| it.to_lowercase().contains("amazon"))
    };
    let origin = if has("AWS_WEB_IDENTITY_TOKEN_FILE") && has("AWS_ROLE_ARN") {
        "the web identity of AWS_ROLE_ARN"
    } else if has("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
        || has("AWS_CONTAINER_CREDENTIALS_FULL_URI")
            && has("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
    {
        "the container's role"
    } else if !is_disabled && (has("AWS_EC2_METADATA_SERVICE_ENDPOINT") || is_on_ec2()) {
        "the instance's role"
    } else {
        return Ok(None);
    };
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(config.bucket)
        .with_region(region)
        .with_client_options(ClientOptions::new().with_timeout(Duration::from_secs(5)))
        .with_retry(RetryConfig { max_retries: 2, ..RetryConfig::default() });
    for (name, key) in [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", Key::WebIdentityTokenFile),
        ("AWS_ROLE_ARN", Key::RoleArn),
        ("AWS_ROLE_SESSION_NAME", Key::RoleSessionName),
        ("AWS_ENDPOINT_URL_STS", Key::StsEndpoint),
        ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", Key::ContainerCredentialsRelativeUri),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", Key::ContainerCredentialsFullUri),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Key::ContainerAuthorizationTokenFile),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", Key::MetadataEndpoint),
    ] {
        if let Some(value) = config.variable(name) {
            builder = builder.with_config(key, value.trim_end_matches('/'));
        }
    }
    checked(builder.build().map_err(Failure::from)?.credentials().clone(), origin.into(), client)
}

/// Asks `provider` once, so that a lack of credentials is reported as that.
fn checked(provider: AwsCredentialProvider, origin: String, client: &Client) -> Found {
    let asked = provider.clone();
    let ask = async move { Ok(asked.get_credential().await.map_err(Failure::from)?) };
    match client.wait(runtime::spawn(ask)) {
        Ok(_) => Ok(Some((provider, origin))),
        Err(cause) => Err(mistake(format!("there are no credentials from {origin}: {cause}"))),
    }
}

/// Credentials that a command prints. It is run again shortly before they expire.
struct FromProcess {
    words: Vec<String>,
    latest: Mutex<Option<Issued>>,
}

type Issued = (Arc<AwsCredential>, Option<DateTime<Utc>>);

impl std::fmt::Debug for FromProcess {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("FromProcess").finish_non_exhaustive()
    }
}

impl FromProcess {
    fn new(words: &[&str]) -> Self {
        Self {
            words: words.iter().map(|&word| word.to_owned()).collect(),
            latest: Mutex::default(),
        }
    }

    /// What the command prints is never shown.
    fn run(words: &[String]) -> Result<Issued, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Printed {
            access_key_id: String,
            secret_access_key: String,
            session_token: Option<String>,
            expiration: Option<DateTime<Utc>>,
        }

        let output = Command::new(&words[0]).args(&words[1..]).stdin(Stdio::null()).output();
        let output = output.map_err(|cause| format!("cannot run {}: {cause}", words[0]))?;
        if !output.status.success() {
            return Err(format!("the command failed ({}); run it to see why", output.status));
        }
        let Printed {
            access_key_id: key_id,
            secret_access_key: secret_key,
            session_token: token,
            expiration,
        } = serde_json::from_slice(&output.stdout)
            .map_err(|_| "the command printed no keys as JSON")?;
        Ok((Arc::new(AwsCredential { key_id, secret_key, token }), expiration))
    }
}

#[async_trait]
impl CredentialProvider for FromProcess {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut latest = self.latest.lock().await;
        let soon = Utc::now() + TimeDelta::minutes(2);
        if let Some((keys, _)) = latest.as_ref().filter(|(_, end)| end.is_none_or(|end| end > soon))
        {
            return Ok(keys.clone());
        }
        let words = self.words.clone();
        let issued = tokio::task::spawn_blocking(move || Self::run(&words)).await?;
        let issued = issued.map_err(|text| object_store::Error::Generic {
            store: "S3",
            source: Failure::permanent(ErrorKind::PermissionDenied, text).into(),
        })?;
        Ok(latest.insert(issued).0.clone())
    }
}
