//! The places that a sandboxed command may write to.

use std::fs;
use std::path::{Path, PathBuf};

use super::Confinement;
use crate::config::Config;
use crate::platform::{RealPath, SYSTEM};
use crate::workspace::{read_user_text, resolve_links};

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// A build tool's download cache: never the folders of its programs or settings.
struct Cache {
    /// Names its base folder, in place of `base`.
    variable: &'static str,
    /// Under the home folder. Empty if the cache exists only by its variable.
    base: &'static str,
    /// Under the base.
    folders: &'static [&'static str],
    /// The programs that need it, for which a missing one is made.
    programs: &'static [&'static str],
}

const fn cache(
    variable: &'static str,
    base: &'static str,
    folders: &'static [&'static str],
    programs: &'static [&'static str],
) -> Cache {
    Cache { variable, base, folders, programs }
}

const CACHES: &[Cache] = &[
    cache(
        "XDG_CACHE_HOME",
        ".cache",
        &[""],
        &["pip", "pip3", "uv", "uvx", "poetry", "go", "yarn", "pnpm", "deno", "zig"],
    ),
    cache("CARGO_HOME", ".cargo", &["registry", "git"], &["cargo"]),
    cache("CARGO_HOME", ".cargo", &[".package-cache", ".package-cache-mutate", ".global-cache"], &[]),
    cache("CARGO_TARGET_DIR", "", &[""], &["cargo"]),
    cache("CARGO_BUILD_BUILD_DIR", "", &[""], &["cargo"]),
    cache("npm_config_cache", ".npm", &[""], &["npm", "npx"]),
    cache("NPM_CONFIG_CACHE", "", &[""], &["npm", "npx"]),
    cache("XDG_DATA_HOME", ".local/share", &["pnpm/store", "pnpm/.tools"], &["pnpm"]),
    // A project can pin its version of pnpm, which is then downloaded to `.tools`.
    cache("PNPM_HOME", "", &["store", ".tools"], &["pnpm"]),
    cache("YARN_GLOBAL_FOLDER", ".yarn/berry", &[""], &["yarn"]),
    cache("BUN_INSTALL", ".bun", &["install/cache"], &["bun", "bunx"]),
    cache("PIP_CACHE_DIR", "", &[""], &["pip", "pip3"]),
    cache("UV_CACHE_DIR", "", &[""], &["uv", "uvx"]),
    cache("GOPATH", "go", &["pkg"], &["go"]),
    cache("GOMODCACHE", "", &[""], &["go"]),
    cache("GOCACHE", "", &[""], &["go"]),
    cache("MAVEN_USER_HOME", ".m2", &["repository", "wrapper"], &["mvn", "mvnw"]),
    cache("GRADLE_USER_HOME", ".gradle", GRADLE_FOLDERS, &["gradle", "gradlew"]),
    cache("NUGET_PACKAGES", ".nuget/packages", &[""], &["dotnet"]),
    cache("CCACHE_DIR", ".ccache", &[""], &[]),
    cache("", "Library/Caches", &[""], &[]),
];
const GRADLE_FOLDERS: &[&str] = &["caches", "daemon", "native", "notifications", "workers", "wrapper", ".tmp"];

/// The folders and devices that sandboxed commands may write to.
pub struct Folders {
    pub temp: PathBuf,
    /// Open to a command that only reads.
    scratch: Vec<PathBuf>,
    /// The workspace, its repository and the folders that the user added.
    work: Vec<PathBuf>,
    caches: Vec<(PathBuf, &'static [&'static str])>,
}

impl Folders {
    /// Works them out from the settings, the environment and the workspace's repository.
    pub fn find(config: &Config) -> Self {
        let root = config.root();
        let home = config.environment.user_home();
        let named =
            |variable: &str| config.environment.get(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let temp = config.temp_folder();
        let repository = repository_folders(root, home.as_deref());

        let mut scratch: Vec<_> = DEVICES.iter().map(PathBuf::from).chain([temp.clone()]).collect();
        scratch.extend(SYSTEM.second_temp_folder.map(PathBuf::from));
        // Git LFS writes here even for `git status`.
        scratch.extend(repository.iter().map(|folder| folder.join("lfs")));

        let added = config.settings.safety.writable.iter().filter_map(|folder| config.user_folder(folder));
        let work = [root.to_path_buf()].into_iter().chain(repository).chain(added).collect();

        let mut caches = Vec::new();
        for cache in CACHES {
            let usual = || match &home {
                Some(home) if !cache.base.is_empty() => Some(home.join(cache.base)),
                _ => None,
            };
            let Some(base) = named(cache.variable).or_else(usual) else { continue };
            let paths = cache.folders.iter().filter_map(|folder| resolve_links(&base.join(folder)).ok());
            caches.extend(paths.map(|path| (path, cache.programs)));
        }
        Self { temp, scratch, work, caches }
    }

    /// The scratch paths, and under `Confinement::Workspace` also the work folders and the caches.
    pub fn writable(&self, confinement: Confinement) -> impl Iterator<Item = &Path> {
        let for_work = self.work.iter().chain(self.caches.iter().map(|(path, _)| path));
        let for_work = (confinement == Confinement::Workspace).then_some(for_work);
        for_work.into_iter().flatten().chain(&self.scratch).map(PathBuf::as_path)
    }

    /// Creates the cache folders of the tools that `script` names. A tool can't make its own cache, since the folder
    /// around it is closed.
    pub fn make_caches_for(&self, script: &str) {
        let words: Vec<_> = script.split(|c: char| c.is_whitespace() || ";&|()/'\"".contains(c)).collect();
        for (path, _) in self.caches.iter().filter(|(_, programs)| programs.iter().any(|name| words.contains(name))) {
            if let Err(error) = fs::create_dir_all(path) {
                tracing::warn!("can't make the cache folder {}: {error}", path.display());
            }
        }
    }
}

/// Where git keeps the workspace's history. For a subfolder or a linked worktree, that is elsewhere.
fn repository_folders(root: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut above = root.ancestors().take_while(|folder| Some(*folder) != home);
    let Some(entry) = above.find_map(|folder| Some(folder.join(".git")).filter(|entry| entry.exists())) else {
        return Vec::new();
    };
    if entry.is_dir() {
        return vec![entry];
    }
    let pointed_at = |file: &Path| {
        let text = read_user_text(file, 4096).ok()??;
        file.parent()?.join(text.trim_start_matches("gitdir:").trim()).real_path().ok()
    };
    let Some(own) = pointed_at(&entry) else { return Vec::new() };
    // Anyone can write a `.git` file, so the other end has to agree.
    if pointed_at(&own.join("gitdir")).as_ref() == Some(&entry) {
        let shared =
            pointed_at(&own.join("commondir")).filter(|shared| own.parent() == Some(&shared.join("worktrees")));
        return shared.into_iter().collect();
    }
    let is_submodule = root.ancestors().skip(1).any(|outer| own.starts_with(outer.join(".git/modules")));
    if is_submodule { vec![own] } else { Vec::new() }
}
