package bench;

/** A row of any job. The source reuses one object for all of them. */
public class Event {
  public long micros;

  /** The key; a bid's auction; a person's id or an auction's seller. */
  public long key;

  /** A float's bits; a bid's price; a person's name, by number, or -1 in an auction. */
  public long value;

  /** A bid's bidder. */
  public long other;

  Event copy() {
    Event copy = new Event();
    copy.micros = micros;
    copy.key = key;
    copy.value = value;
    copy.other = other;
    return copy;
  }

  double amount() {
    return Double.longBitsToDouble(value);
  }
}
