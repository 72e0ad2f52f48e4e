//! NVIDIA's run-time compiler, loaded from wherever it is installed.
//!
//! cudarc has a loader too, but it looks only for the major version that it was built for, cannot
//! be given a path, and panics when the library is missing.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;

use crate::DeviceError;

const FILE_NAMES: [&str; 6] = [
    "libnvrtc.so",
    "libnvrtc.so.13",
    "libnvrtc.so.12",
    "libnvrtc.so.11.2",
    "nvrtc64_130_0.dll",
    "nvrtc64_120_0.dll",
];

/// A file of CUDA C++.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// The file's name, for messages.
    pub name: &'static str,
    /// Its text.
    pub text: &'static str,
    /// The files that it may include, in lists as crates export them: each one's name and text.
    pub headers: &'static [&'static [(&'static str, &'static str)]],
}

impl Source {
    /// Compiles it for an H100 after each of `preludes`. After the last, which should leave out the
    /// least, it is compiled for a Jetson Nano and a Jetson Orin too.
    pub fn check(self, preludes: &[&str]) -> Result<(), DeviceError> {
        for (index, prelude) in (1..).zip(preludes) {
            let architectures: &[u32] = if index == preludes.len() { &[53, 87, 90] } else { &[90] };
            for &architecture in architectures {
                let code = Nvrtc::get()?.compile(self, prelude, architecture)?;
                assert!(code.starts_with(b"\x7fELF"), "NVRTC gives machine code");
            }
        }
        Ok(())
    }
}

type Handle = *mut c_void;
type Texts = *const *const c_char;
type Create =
    unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int;
type Size = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Fetch = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// The loaded compiler. It needs no GPU.
pub struct Nvrtc {
    create: Create,
    compile: unsafe extern "C" fn(Handle, c_int, Texts) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: (Size, Fetch),
    cubin: (Size, Fetch),
    version: (c_int, c_int),
    /// Keeps the functions above loaded.
    _libraries: Vec<Library>,
}

impl Nvrtc {
    /// Fused multiply-adds stay off unless a kernel asks for one by name, so that kernels round
    /// exactly as their Rust twins do. Line numbers let a profiler or a sanitizer name the source.
    pub(crate) const OPTIONS: [&CStr; 4] =
        [c"--fmad=false", c"--std=c++17", c"--device-as-default-execution-space", c"-lineinfo"];

    /// Loads the library that `SIDESTEP_NVRTC` names, or else the first in the usual places.
    pub fn get() -> Result<&'static Self, DeviceError> {
        static NVRTC: LazyLock<Result<Nvrtc, DeviceError>> = LazyLock::new(Nvrtc::find);
        NVRTC.as_ref().map_err(Clone::clone)
    }

    fn find() -> Result<Self, DeviceError> {
        if let Some(path) = std::env::var_os("SIDESTEP_NVRTC").map(PathBuf::from) {
            let cause = |error| format!("cannot load {}: {error}", path.display());
            return Self::load(&path).map_err(|error| DeviceError::NoCompiler(cause(error)));
        }
        let roots = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os);
        let roots = roots.map(PathBuf::from).chain([PathBuf::from("/usr/local/cuda")]);
        // The empty folder leaves the search to the system's loader.
        let folders = [PathBuf::new()].into_iter().chain(roots.map(|root| root.join("lib64")));
        folders
            .flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)))
            .find_map(|path| Self::load(&path).ok())
            .ok_or_else(|| {
                DeviceError::NoCompiler("not on the library path or in CUDA_HOME".into())
            })
    }

    fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: NVRTC's initialisers have no preconditions, and each symbol is given the
        // signature that nvrtc.h declares. The pointers live no longer than `_libraries`.
        unsafe {
            let library = Library::new(path)?;
            let mut version = (0, 0);
            let get_version: unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int =
                *library.get("nvrtcVersion")?;
            get_version(&raw mut version.0, &raw mut version.1);
            // NVRTC opens its companion by bare name, which fails in a folder that is off the
            // loader's path unless the companion is loaded already.
            let companion = format!("libnvrtc-builtins.so.{}.{}", version.0, version.1);
            let companion = Library::new(path.with_file_name(companion)).ok();
            Ok(Self {
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                version,
                _libraries: [library].into_iter().chain(companion).collect(),
            })
        }
    }

    /// The release, such as `12.9`.
    pub fn version(&self) -> String {
        format!("{}.{}", self.version.0, self.version.1)
    }

    /// Compiles `source`, after a `prelude` of macros, to machine code for a compute capability,
    /// such as 90 for 9.0.
    ///
    /// Unlike PTX, machine code also loads on a driver that is a minor version behind NVRTC.
    pub fn compile(
        &self,
        source: Source,
        prelude: &str,
        architecture: u32,
    ) -> Result<Vec<u8>, DeviceError> {
        let c_string = |text: &str| CString::new(text).expect("our sources hold no NUL");
        let (name, text) =
            (c_string(source.name), c_string(&format!("{prelude}\n#line 1\n{}", source.text)));
        let headers = source.headers.concat().into_iter();
        let headers: Vec<_> = headers.map(|(name, text)| [name, text].map(c_string)).collect();
        let [names, texts]: [Vec<*const c_char>; 2] =
            [0, 1].map(|part| headers.iter().map(|header| header[part].as_ptr()).collect());
        let target = c_string(&format!("--gpu-architecture=sm_{architecture}"));
        let options = Self::OPTIONS.into_iter().chain([&*target]).map(CStr::as_ptr);
        let options: Vec<*const c_char> = options.collect();
        let failure = |log: String| DeviceError::Compile { kernel: source.name, architecture, log };

        let mut program = null_mut();
        // SAFETY: the strings outlive the calls, each buffer has the size that NVRTC asks for, and
        // `program` is used only between its creation and its destruction.
        unsafe {
            let (count, texts, names) = (headers.len() as c_int, texts.as_ptr(), names.as_ptr());
            let status =
                (self.create)(&mut program, text.as_ptr(), name.as_ptr(), count, texts, names);
            if status != 0 {
                return Err(failure(format!("error {status}")));
            }
            let compiled = (self.compile)(program, options.len() as c_int, options.as_ptr()) == 0;
            let (size, fetch) = if compiled { self.cubin } else { self.log };
            let mut length = 0;
            size(program, &mut length);
            let mut bytes = vec![0; length.max(1)];
            fetch(program, bytes.as_mut_ptr());
            (self.destroy)(&mut program);
            if compiled {
                Ok(bytes)
            } else {
                Err(failure(String::from_utf8_lossy(&bytes).trim_end_matches(['\0', '\n']).into()))
            }
        }
    }
}
