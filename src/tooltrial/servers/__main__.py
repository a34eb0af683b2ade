from tooltrial.system.collector import collect_seldom

if __name__ == "__main__":
    collect_seldom()
    from tooltrial.servers.child import main

    main()
