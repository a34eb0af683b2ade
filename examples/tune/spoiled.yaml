# Takes the meaning out of the four descriptions that tasks.yaml needs.
tools:
  alpha: {description: Looks up a parcel.}
  bravo: {description: Looks up a parcel.}
  charlie: {description: Looks up a parcel.}
  delta: {description: Looks up a parcel.}
