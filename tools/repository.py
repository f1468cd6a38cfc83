"""Lays out the release build as a repository that DuckDB can INSTALL from, signed if a key is given."""

import argparse
import gzip
import json
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tools.extension import FILE_NAME, SIGNATURE_BYTES, extension_file, platform
from tools.versions import DUCKDB_VERSION

HASHED_CHUNK_BYTES = 1 << 20


def read_key(path: Path) -> rsa.RSAPrivateKey:
    key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    if not isinstance(key, rsa.RSAPrivateKey) or key.key_size != 8 * SIGNATURE_BYTES:
        raise SystemExit(f"{path} is not a 2048-bit RSA key; make one with: openssl genrsa -out key.pem 2048")
    return key


def signed(extension: bytes, key: rsa.RSAPrivateKey) -> bytes:
    """DuckDB checks a signature over the joined hashes of each MiB."""
    body = extension[:-SIGNATURE_BYTES]
    chunks = (body[start : start + HASHED_CHUNK_BYTES] for start in range(0, len(body), HASHED_CHUNK_BYTES))
    return body + key.sign(b"".join(sha256(chunk).digest() for chunk in chunks), padding.PKCS1v15(), hashes.SHA256())


def write(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def lay_out(directory: Path, key_file: Path | None = None) -> None:
    extension = extension_file().read_bytes()
    if key_file:
        key = read_key(key_file)
        extension = signed(extension, key)
        public = key.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        manifest = json.dumps({"signature_keys": [public.decode()]})
        write(directory / ".well-known" / "duckdb-extension-repo.json", manifest.encode())
    write(directory / f"v{DUCKDB_VERSION}" / platform() / f"{FILE_NAME}.gz", gzip.compress(extension, mtime=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--key", type=Path, help="a 2048-bit RSA private key, as PEM")
    arguments = parser.parse_args()
    lay_out(arguments.directory, arguments.key)
