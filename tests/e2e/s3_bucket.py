"""A bucket as its tests see it, through Arrow's S3 client and not through ours."""

import uuid

from pyarrow import fs

from s3_server import KEY, REGION, SECRET


class Bucket:
    def __init__(self, port, proxy):
        self.name, self.port, self.proxy = f"b{uuid.uuid4().hex}", port, proxy
        endpoint = f"http://127.0.0.1:{port}"
        self.options = {
            "aws_endpoint_url": endpoint,
            "aws_access_key_id": KEY,
            "aws_secret_access_key": SECRET,
            "aws_region": REGION,
            "aws_allow_http": "true",
        }
        self._files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        self._files.create_dir(self.name)

    def url(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, content):
        with self._files.open_output_stream(f"{self.name}/{key}", compression=None) as out:
            out.write(content)

    def get(self, key):
        with self._files.open_input_file(f"{self.name}/{key}") as source:
            return source.read()

    def files(self, folder):
        wanted = fs.FileSelector(f"{self.name}/{folder}", allow_not_found=True, recursive=True)
        found = [info.path for info in self._files.get_file_info(wanted) if info.is_file]
        return sorted(path.removeprefix(f"{self.name}/") for path in found)
