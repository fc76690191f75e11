class Squared:
    def fit(self, frame, target):
        return self

    def transform(self, frame):
        return (frame**2).add_suffix("_squared")
