//! The environment variables of `huggingface_hub`.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Hub;
use crate::{Downloader, Error};

impl Hub {
    /// The hub that `HF_ENDPOINT`, `HF_TOKEN` and `HF_HUB_OFFLINE` describe.
    ///
    /// Its cache is the first that is set of `$HF_HUB_CACHE`, `$HF_HOME/hub`,
    /// `$XDG_CACHE_HOME/huggingface/hub` and `~/.cache/huggingface/hub`, on every system.
    pub fn from_env() -> Result<Self, Error> {
        from_variables(|name| std::env::var_os(name), dirs::home_dir())
    }
}

fn from_variables(
    lookup: impl Fn(&str) -> Option<OsString>,
    home: Option<PathBuf>,
) -> Result<Hub, Error> {
    let text = |name| {
        let value = lookup(name)?.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then_some(value)
    };
    let folder = |name| {
        let path = PathBuf::from(lookup(name).filter(|value| !value.is_empty())?);
        match (path.strip_prefix("~"), &home) {
            (Ok(rest), Some(home)) => Some(home.join(rest)),
            _ => Some(path),
        }
    };
    let variable = "HF_HUB_CACHE";
    let cache = folder(variable)
        .or_else(|| folder("HUGGINGFACE_HUB_CACHE"))
        .or_else(|| Some(folder("HF_HOME")?.join("hub")))
        .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("huggingface/hub")))
        .or_else(|| Some(home.as_ref()?.join(".cache/huggingface/hub")))
        .ok_or(Error::NoCache { variable })?;
    let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    let offline = text("HF_HUB_OFFLINE")
        .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "true" | "yes"));
    let hub = Hub::new(&endpoint, cache, Downloader::default()).offline(offline);
    Ok(match text("HF_TOKEN") {
        Some(token) => hub.with_token(&token),
        None => hub,
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn hub(variables: &[(&str, &str)]) -> Hub {
        let lookup = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.into());
        from_variables(lookup, Some("/home/u".into())).unwrap()
    }

    #[test]
    fn the_most_specific_variable_names_the_cache() {
        let variables = [
            ("HF_HUB_CACHE", "/a"),
            ("HF_HOME", "~/b"),
            ("XDG_CACHE_HOME", "/c"),
            ("HF_HUB_CACHE", ""),
        ];
        let caches = [
            "/a",
            "/home/u/b/hub",
            "/c/huggingface/hub",
            "/home/u/.cache/huggingface/hub",
        ];
        for (first, cache) in caches.into_iter().enumerate() {
            assert_eq!(hub(&variables[first..]).cache, Path::new(cache));
        }
    }

    #[test]
    fn reads_the_endpoint_and_offline_mode_and_hides_the_token() {
        let set = hub(&[
            ("HF_ENDPOINT", "https://hub.test/"),
            ("HF_HUB_OFFLINE", "True"),
            ("HF_TOKEN", "sesame"),
        ]);
        assert_eq!((&*set.endpoint, set.offline), ("https://hub.test", true));
        assert!(!format!("{set:?}").contains("sesame"));
        assert!(!hub(&[("HF_HUB_OFFLINE", "0")]).offline);
    }
}
