# Takes the meaning out of each description of parcels.py.
tools:
  alpha: {description: Looks up a parcel.}
  bravo: {description: Looks up a parcel.}
  charlie: {description: Looks up a parcel.}
  delta: {description: Looks up a parcel.}
