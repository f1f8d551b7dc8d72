class Foreign:
    """An array of some library that Crosswarp has never heard of."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)


class Legacy(Foreign):
    def __dlpack__(self, stream=None):
        return self.tensor.__dlpack__(stream=stream)
